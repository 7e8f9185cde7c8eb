"""The code of each locking mode. Every module has the functions of `templates.locking.LockingAssembler`."""
