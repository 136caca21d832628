*-h*, *--help*
	Show the options and an example.
