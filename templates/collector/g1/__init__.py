"""The inner loops of G1. The runtime works on regions, and enters one codelet for each phase or region.

r12  the top of the stack of objects to scan, whose entries are compressed references
r13  the mark bitmap, offset so that an object's compressed reference is the number of its bit
r14  the top of the current survivor region
r15  the top of the current old region
"""
