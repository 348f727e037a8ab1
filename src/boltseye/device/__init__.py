"""The MaixCAM2 app. Importing this package, or `mud` and `config` in it, needs no camera."""
