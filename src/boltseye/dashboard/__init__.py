"""The browser page: `with Dashboard(Controls(loop, Store(folder))) as dashboard: print(dashboard.url)`."""

from boltseye.dashboard.server import Dashboard

__all__ = ["Dashboard"]
