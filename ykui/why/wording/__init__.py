"""One module of sentences for each subject. They are plain text, so the app and the command line share them."""
