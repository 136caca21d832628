"""Random SQL statements on tables with blobs, whose answers do not depend on the query plan."""

import random
from typing import NamedTuple

LONG_TEXTS = ["a" * 5000, "a" * 4999 + "b"]
TEXTS = ["", "a", "A", "abc", "3", "03", "1.5", "rowfs:1", "rowfs:2", "text:1", "new:1"]
BLOBS = [b"", b"a", b"abc", b"abd", b"3", b"rowfs:1", b"a\0b", b"b" * 20, b"b" * 19 + b"a"]
NUMBERS = [0, 1, 2, 3, 7, -1, 1.5, 0.25]

# The table `doc` is imported, and its longer captions stay in the source.
TABLES = {
    "t": {"k": "INT PRIMARY KEY", "n": "INT", "note": "TEXT", "img": "BLOB", "mask": "BLOB"},
    "u": {"n": "INT", "r": "REAL", "img": "BLOB", "other": ""},
    "v": {"name": "TEXT PRIMARY KEY", "note": "TEXT", "other": "", "mask": "INT"},
    "doc": {"n": "INT", "caption": "TEXT", "img": "BLOB"},
}
WRITABLE = ["t", "u", "v"]


def literal(value):
    if isinstance(value, bytes):
        return f"x'{value.hex()}'"
    return "NULL" if value is None else repr(value)


def create(table):
    return f"CREATE TABLE {table} ({', '.join(map(' '.join, TABLES[table].items()))})"


class Column(NamedTuple):
    sql: str
    is_blob: bool


class Statement(NamedTuple):
    sql: str
    is_ordered: bool = False
    changes: str | None = None  # the table


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.names = 0
        self.tables = list(TABLES)  # those that subqueries may read
        self.common = {}  # the WITH tables in reach, and their columns

    def chance(self, share):
        return self.random.random() < share

    def name(self, prefix):
        self.names += 1
        return f"{prefix}{self.names}"

    def constant(self, is_blob):
        values = BLOBS if is_blob else self.pick([TEXTS, TEXTS, NUMBERS, NUMBERS, BLOBS])
        return literal(None if self.chance(0.1) else self.pick(values))

    def leaf(self, scope, is_blob):
        fitting = [column.sql for column in scope if column.is_blob or not is_blob]
        return self.pick(fitting) if fitting and self.chance(0.8) else self.constant(is_blob)

    def fill(self, pattern, scope, depth):
        """Puts a blob for each B, any value for each A, and a condition for each C."""
        makers = {
            "B": lambda: self.value(scope, depth - 1, True),
            "A": lambda: self.value(scope, depth - 1, self.chance(0.4)),
            "C": lambda: self.condition(scope, depth - 1),
            "L": lambda: self.leaf(scope, self.chance(0.4)),
        }
        return " ".join(makers[word]() if word in makers else word for word in pattern.split())

    def value(self, scope, depth, is_blob):
        if depth <= 0 or self.chance(0.45):
            return self.leaf(scope, is_blob)
        if self.chance(0.1):
            query, _ = self.query(scope, depth - 1, [is_blob])
            return f"({query} ORDER BY 1 {self.pick(['', 'DESC'])} LIMIT 1)"
        choosers = ["coalesce( X , X )", "ifnull( X , X )", "iif( C , X , X )", "nullif( X , A )"]
        choosers += ["CASE WHEN C THEN X ELSE X END", "CASE A WHEN A THEN X END", "( X )"]
        choosers += ["min( X , X )", "max( X , X )", "+ X", "likely( X )"]
        patterns = [chooser.replace(" X", " B" if is_blob else " A") for chooser in choosers]
        patterns += ["CAST( A AS BLOB )", "substr( B , 1 , 2 )"]
        if not is_blob:
            patterns += ["length( A )", "typeof( A )", "hex( A )", "quote( A )", "upper( A )"]
            patterns += ["CAST( A AS TEXT )", "CAST( A AS INT )", "( A || A )", "( A + A )"]
            patterns += ["instr( A , A )", "abs( A )", "( - ( A ) )", "( C )", "unicode( A )"]
        return self.fill(self.pick(patterns), scope, depth)

    def condition(self, scope, depth):
        if depth > 0 and self.chance(0.15):
            width = self.pick([1, 1, 1, 2])
            query, _ = self.query(scope, depth - 1, [self.chance(0.6) for _ in range(width)])
            left = self.pick(["A IN", "A NOT IN", "EXISTS"]) if width == 1 else "( A , A ) IN"
            return f"{self.fill(left, scope, depth)} ({query})"
        patterns = [f"A {sign} A" for sign in ["=", "=", "<>", "<", ">=", "IS", "IS NOT"]]
        patterns += ["A IS NULL", "A NOT NULL", "A IS NOT DISTINCT FROM A", "A IN ( A , A )"]
        patterns += ["A BETWEEN A AND A", "A LIKE 'a%'", "A = A COLLATE NOCASE", "A", "B = B"]
        patterns += ["( A , A ) < ( A , A )", "L = L IS NULL", "L BETWEEN L AND L ISNULL"]
        if depth > 0:
            patterns += ["C AND C", "C OR C", "NOT C"] * 2
        return self.fill(self.pick(patterns), scope, depth)

    def source(self, outer, depth):
        """Its SQL, its alias, and whether each of its columns holds blobs."""
        alias = self.name("s")
        if self.common and self.chance(0.6):
            table = self.pick(list(self.common))
            return f"{table} {alias}", alias, self.common[table]
        if depth > 0 and self.chance(0.4):
            query, columns = self.query(outer, depth - 1)
            return f"({query}) AS {alias}", alias, columns
        table = self.pick(self.tables)
        columns = {name: kind == "BLOB" for name, kind in TABLES[table].items()}
        return f"{table} {alias}", alias, columns

    def sources(self, outer, depth):
        """A FROM clause, and the columns that it brings."""
        sql, alias, left = self.source(outer, depth)
        scope = [Column(f"{alias}.{name}", is_blob) for name, is_blob in left.items()]
        if self.chance(0.7):
            return sql, scope + [Column(*pair) for pair in left.items()]
        more, alias, right = self.source(outer, depth)
        scope += [Column(f"{alias}.{name}", is_blob) for name, is_blob in right.items()]
        join = self.pick(["JOIN", "JOIN", "JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"])
        shared = [name for name in left if name in right]
        if not shared or self.chance(0.4):
            return f"{sql} {join} {more} ON {self.condition(scope, 1)}", scope
        if self.chance(0.6):
            shared = self.random.sample(shared, min(len(shared), self.pick([1, 1, 2])))
            sql = f"{sql} {join} {more} USING ({', '.join(shared)})"
        else:
            sql = f"{sql} NATURAL {join} {more}"
        return sql, scope + [Column(name, left[name] and right[name]) for name in shared]

    def summary(self, scope, is_blob, over=""):
        patterns = ["min( B )", "max( B )"]
        if not is_blob:
            patterns += ["count( A )", "min( A )", "max( length( A ) )", "count(*)"]
            patterns += ["rank()"] if over else ["count( DISTINCT A )"]
        call = self.fill(self.pick(patterns), scope, 1)
        if self.chance(0.15) and call != "rank()":
            call += self.fill(" FILTER ( WHERE C )", scope, 1)
        return f"{call} {over}"

    def results(self, scope, own, depth, kinds):
        """Expressions of those kinds, and a GROUP BY that suits them."""
        if self.chance(0.2):
            key = self.pick([column for column in own if column.is_blob or not kinds[0]] or own)
            rest = [self.summary(own, is_blob) for is_blob in kinds[1:]]
            if key.is_blob or not kinds[0]:
                having = f" HAVING {self.summary(own, False)}" if self.chance(0.2) else ""
                return [key.sql, *rest], f" GROUP BY {self.pick(['1', key.sql])}{having}"
            return [self.summary(own, True), *rest], ""
        results = [self.value(scope, depth, is_blob) for is_blob in kinds]
        if self.chance(0.1):
            over = f"OVER (PARTITION BY {self.pick(own).sql} ORDER BY {self.pick(own).sql})"
            results[-1] = self.summary(own, kinds[-1], over)
        return results, ""

    def select(self, outer, depth, kinds, names):
        if self.chance(0.04):
            row = ", ".join(
                f"{self.leaf(outer, b)} AS {n}" for b, n in zip(kinds, names, strict=True)
            )
            return f"SELECT {row}"
        sources, own = self.sources(outer, depth)
        scope = own + [column for column in outer if "." in column.sql and self.chance(0.3)]
        results, grouping = self.results(scope, own, depth, kinds)
        spelled = [f"{r} {self.pick(['AS ', ''])}{n}" for r, n in zip(results, names, strict=True)]
        if not grouping and " OVER " not in results[-1] and names[0][0] == "c" and self.chance(0.2):
            scope = scope + [Column(names[0], kinds[0])] * 3 * (results[0] in dict(scope))
        where = f" WHERE {self.condition(scope, depth)}" if self.chance(0.4) else ""
        distinct = "DISTINCT " if self.chance(0.15) else ""
        return f"SELECT {distinct}{', '.join(spelled)} FROM {sources}{where}{grouping}"

    def query(self, outer, depth, kinds=None):
        """Its SQL, which ORDER BY may follow, and whether each of its columns holds blobs."""
        outer = [column for column in outer if "." in column.sql]
        kinds = kinds or [self.chance(0.5) for _ in range(self.pick([1, 2, 2, 3]))]
        usual = self.random.sample(["img", "mask", "n", "note", "other", "r"], len(kinds))
        names = [name if self.chance(0.4) else self.name("c") for name in usual]
        sql = self.select(outer, depth, kinds, names)
        while self.chance(0.2):
            operator = self.pick(["UNION", "UNION ALL", "UNION ALL", "INTERSECT", "EXCEPT"])
            sql += f" {operator} {self.select(outer, depth - 1, kinds, names)}"
        if self.chance(0.1):
            sql = f"SELECT {self.pick(['', 'DISTINCT'])} * FROM ({sql})"
        return sql, dict(zip(names, kinds, strict=True))

    def with_clause(self):
        self.common = {}
        if self.chance(0.8):
            return ""
        query, columns = self.query([], 1)
        name, listed = self.name("w"), ""
        if self.chance(0.5):
            columns = {self.name("c"): is_blob for is_blob in columns.values()}
            listed = f"({', '.join(columns)})"
        if self.chance(0.15):
            scope = [Column(*pair) for pair in columns.items()]
            step = ", ".join(self.leaf(scope, is_blob) for is_blob in columns.values())
            query += f" UNION SELECT {step} FROM {name}"
        self.common = {name: columns}
        return f"WITH {name}{listed} AS {self.pick(['', '', 'MATERIALIZED'])} ({query}) "

    def order(self, names):
        """By all results, so that the order of the rows is settled."""
        terms = [self.pick([str(i + 1), name]) for i, name in enumerate(names)]
        self.random.shuffle(terms)
        terms = [term + self.pick(["", "", " DESC", " NULLS LAST"]) for term in terms]
        return f" ORDER BY {', '.join(terms)}{self.pick(['', ' LIMIT 3', ' LIMIT 4 OFFSET 1'])}"

    def read(self):
        self.tables = list(TABLES)
        start = self.with_clause()
        if self.chance(0.15):
            sources, scope = self.sources([], 1)
            results = self.pick(
                ["*", f"{scope[0].sql.split('.')[0]}.*", self.value(scope, 2, False)]
            )
            return Statement(
                f"{start}SELECT {results} FROM {sources} WHERE {self.condition(scope, 1)}"
            )
        query, columns = self.query([], 2)
        is_ordered = self.chance(0.4)
        return Statement(start + query + (self.order(columns) if is_ordered else ""), is_ordered)

    def row(self, table):
        kinds = TABLES[table].values()
        values = [self.constant(kind == "BLOB") for kind in kinds]
        if "PRIMARY KEY" in next(iter(kinds)):
            values[0] = literal(self.pick([*range(9), "3", "03", "a", 1.5]))
        return f"({', '.join(values)})"

    def insert(self, table):
        kinds = [kind == "BLOB" for kind in TABLES[table].values()]
        if table == "u" and self.chance(0.7):
            query, _ = self.query([], 1, kinds)
            return f"INSERT INTO u {query} ORDER BY 1, 2, 3, 4 LIMIT 3"
        rows = ", ".join(self.row(table) for _ in range(self.pick([1, 2, 4])))
        return (
            f"INSERT {self.pick(['OR IGNORE', 'OR REPLACE'] * 5 + [''])} INTO {table} VALUES {rows}"
        )

    def update(self, table, scope):
        """SQLite lets an assignment see rows that the statement has changed, in an order that it
        does not define. So subqueries read only the other tables."""
        self.tables = [other for other in TABLES if other != table]
        targets = [item for item in TABLES[table].items() if "KEY" not in item[1]]
        targets = self.random.sample(targets, self.pick([1, 2]))
        joined, conditions = "", []
        if self.chance(0.25):
            other, key = ("v", "name") if table == "t" else ("t", "k")
            joined = f" FROM {other} j"
            conditions = [
                f"j.{key} = {table}.{'note' if table == 't' else 'n' if table == 'u' else 'mask'}"
            ]
            scope = [column for column in scope if "." in column.sql]
            scope += [Column(f"j.{name}", kind == "BLOB") for name, kind in TABLES[other].items()]
        names = [name for name, _ in targets]
        values = [self.value(scope, 2, kind == "BLOB") for _, kind in targets]
        sets = ", ".join(f"{name} = {value}" for name, value in zip(names, values, strict=True))
        if self.chance(0.15):
            sets = f"({', '.join(names)}) = ({self.pick(['', 'SELECT '])}{', '.join(values)})"
        conditions.append(f"({self.condition(scope, 2)})")
        return f"UPDATE {table} SET {sets}{joined} WHERE {' AND '.join(conditions)}"

    def write(self):
        table = self.pick(WRITABLE)
        self.tables = [other for other in TABLES if other != table]
        start = self.with_clause()
        self.tables = list(TABLES)
        scope = [
            Column(prefix + name, kind == "BLOB")
            for name, kind in TABLES[table].items()
            for prefix in ["", f"{table}."]
        ]
        if self.chance(0.35):
            return Statement(start + self.insert(table), changes=table)
        if self.chance(0.7):
            return Statement(start + self.update(table, scope), changes=table)
        condition = f"({self.condition(scope, 2)}) AND ({self.condition(scope, 1)})"
        return Statement(f"{start}DELETE FROM {table} WHERE {condition}", changes=table)

    def statements(self, count):
        """The first ones fill the tables."""
        for table in WRITABLE:
            rows = ", ".join(self.row(table) for _ in range(8))
            yield Statement(f"INSERT OR IGNORE INTO {table} VALUES {rows}", changes=table)
        for _ in range(count - len(WRITABLE)):
            self.names = 0
            yield self.write() if self.chance(0.2) else self.read()
