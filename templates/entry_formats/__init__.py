"""The formats of the constant-pool cache: JDK 17's `cache_entry` and JDK 25's `resolved_entries`.

Each has two halves. Its EntryFormat is how Python allocates, fills in and reads entries, and its EntryAssembler is how
templates read them. They are separate modules, because a VM that starts from the archive generates no code.
"""
