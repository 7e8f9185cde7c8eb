"""The heap as immutable records. Nothing here changes the guest, and all of it holds halfway through a collection."""
