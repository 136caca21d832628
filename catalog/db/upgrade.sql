-- What format 2 changes in the tables that format 1 has: ALTER TABLE, DROP INDEX and the like.
-- upgrade.c then creates the tables and indexes of schema.sql that are missing, and fills them.

ALTER TABLE rowfs_columns ADD class_names TEXT;
ALTER TABLE rowfs_columns ADD name_column INTEGER;
ALTER TABLE rowfs_blobs ADD checksum INTEGER;
ALTER TABLE rowfs_published ADD etag TEXT;

ALTER TABLE rowfs_objects ADD ctime INTEGER;
ALTER TABLE rowfs_objects ADD fingerprint INTEGER;

ALTER TABLE rowfs_inputs RENAME origin TO first_input;
ALTER TABLE rowfs_entries RENAME origin TO first_input;
ALTER TABLE rowfs_hidden RENAME origin TO first_input;
ALTER TABLE rowfs_directories RENAME origin TO first_input;
