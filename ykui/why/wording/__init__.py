"""The sentences of an explanation, with one module for each subject.

They are plain text, so that the debugger's screen and the command line can share them.
"""
