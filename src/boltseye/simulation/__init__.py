"""The virtual rig: camera, link, firmware and gantry in a closed loop, in virtual time."""
