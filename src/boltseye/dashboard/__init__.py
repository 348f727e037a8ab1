"""The page in the browser."""

from boltseye.dashboard.server import Dashboard
from boltseye.dashboard.viewer import Viewer

__all__ = ["Dashboard", "Viewer"]
