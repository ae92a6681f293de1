"""Two versions side by side. The files here are the base that the questions in the folders share."""
