*--format* _FORMAT_
	*table* (the default), *csv*, or *json*, which is one object a line.
	*rowfs*(1) says how each writes values.
