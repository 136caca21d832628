"""A program that writes and reads Paimon tables with pypaimon, in that library's own environment.

It takes pickled calls of Owner's methods on standard input, and answers each with a pickle.
"""

import pickle
import sys
import traceback

import pyarrow as pa
from pypaimon import CatalogFactory, Schema
from pypaimon.schema.data_types import AtomicType
from pypaimon.schema.schema_change import SchemaChange
from pypaimon.table.row.blob import BlobDescriptor, BlobViewStruct, VideoFrameDescriptor


class Owner:
    def open(self, options):
        self.catalog = CatalogFactory.create(options)
        self.catalog.create_database("db", True)

    def table(self, name):
        return self.catalog.get_table(f"db.{name}")

    def create(self, name, schema, **settings):
        columns = pa.ipc.read_schema(pa.py_buffer(schema))
        schema = Schema.from_pyarrow_schema(columns, **settings)
        self.catalog.create_table(f"db.{name}", schema, False)

    def add_column(self, name, column, kind):
        self.catalog.alter_table(f"db.{name}", [SchemaChange.add_column(column, AtomicType(kind))])

    def rename_column(self, name, old, new):
        self.catalog.alter_table(f"db.{name}", [SchemaChange.rename_column(old, new)])

    def drop_column(self, name, column):
        self.catalog.alter_table(f"db.{name}", [SchemaChange.drop_column(column)])

    def append(self, name, rows, overwrite=False):
        builder = self.table(name).new_batch_write_builder()
        builder = builder.overwrite() if overwrite else builder
        writer = builder.new_write()
        writer.write_arrow(pa.Table.from_pylist(rows, self._schema(name)))
        builder.new_commit().commit(writer.prepare_commit())
        writer.close()

    def update(self, name, column, values):
        """`values` are by row id."""
        kind = self._schema(name).field(column).type
        cells = pa.table({"_ROW_ID": list(values), column: pa.array(values.values(), kind)})
        builder = self.table(name).new_batch_write_builder()
        update = builder.new_update().with_update_type([column])
        builder.new_commit().commit(update.update_by_arrow_with_row_id(cells))

    def delete(self, name, row_ids):
        builder = self.table(name).new_batch_write_builder()
        builder.new_commit().commit(builder.new_update().delete_by_row_id(row_ids))

    def tag(self, name, tag):
        self.table(name).create_tag(tag)

    def roll_back(self, name, snapshot):
        self.table(name).rollback_to(snapshot)

    def read(self, name, options=None):
        """Every row as Paimon returns it, with its _ROW_ID if it has one."""
        table = self.table(name).copy(options or {})
        builder = table.new_read_builder().with_projection([*table.field_names, "_ROW_ID"])
        return builder.new_read().to_arrow(builder.new_scan().plan().splits()).to_pylist()

    def descriptor(self, uri, offset, length):
        return BlobDescriptor(uri, offset, length).serialize()

    def video_frame(self, uri, offset, length, frame):
        return VideoFrameDescriptor(uri, offset, length, frame, -1, 0).serialize()

    def view(self, table, field_id, row_id):
        return BlobViewStruct(table, field_id, row_id).serialize()

    def _schema(self, name):
        return self.table(name).new_read_builder().new_read().to_arrow([]).schema


def serve():
    owner, answers = Owner(), sys.stdout.buffer
    sys.stdout = sys.stderr
    while sys.stdin.buffer.peek():
        method, arguments, keywords = pickle.load(sys.stdin.buffer)
        try:
            answer = None, getattr(owner, method)(*arguments, **keywords)
        except Exception:
            answer = traceback.format_exc(), None
        pickle.dump(answer, answers)
        answers.flush()


if __name__ == "__main__":
    serve()
