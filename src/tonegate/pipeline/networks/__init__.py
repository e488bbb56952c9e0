"""Plain torch modules, with no I/O. A network is one module here and one entry in `OPTIONS`."""
