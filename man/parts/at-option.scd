*--at* _COMMIT_
	Show the catalog as of a commit that *rowfs-log*(1) lists, or of an ISO 8601
	time such as *2025-06-30T12:00*, which is local unless it names a zone.
