"""The baseline compiler: it concatenates the templates of a hot method, with their operands as constants.

It calls the same functions that generate the interpreter, with a different macro assembler. Compiled code uses
the interpreter's frame layout, so a running method can switch between the two at any bytecode.
"""
