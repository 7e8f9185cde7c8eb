"""Class files as text: the listing of `javap -c -v -p`, and the annotated bytes."""
