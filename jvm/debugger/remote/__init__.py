"""The debuggee's processes, and the proxy through which a front end uses the session in them.

front end    holds a `RemoteSession`. It never forks, so it may have threads
supervisor   its child. It has the program's real host, and ends all workers when the front end is gone
workers      the process that has the session, and its checkpoints and their copies. They form one process group
"""
