// The part or mark that the user has tapped.

export const choice = { part: null, mark: null };

export function choose({ part = null, mark = null }) {
  Object.assign(choice, { part, mark });
}

export const chosenPart = (view) => view?.parts.find((part) => choice.part !== null && part.id === choice.part);
