"""The scripts that a team would write instead: `peers.py NAME OUTPUT ARGUMENT...`.

Each imports only what it uses, since its imports are part of its time.
"""

import sys


def duckdb_csv(output: str, sql: str, *tables: str) -> None:
    import duckdb

    for path in tables:
        name = path.rpartition("/")[2].removesuffix(".parquet")
        duckdb.sql(f"create view {name} as from '{path}'")
    duckdb.sql(f"copy ({sql}) to '{output}' (header)")


def duckdb_jsonl(output: str, source: str) -> None:
    import duckdb

    duckdb.sql(f"copy (from '{source}') to '{output}' (format json)")


def polars_csv(output: str, source: str) -> None:
    import polars

    polars.scan_parquet(source).sink_csv(output)


def jetxl_xlsx(output: str, source: str) -> None:
    import jetxl
    import pyarrow
    import pyarrow.parquet

    table = pyarrow.parquet.read_table(source)
    # A spreadsheet's numbers are floats.
    fields = [
        field.with_type(pyarrow.float64()) if pyarrow.types.is_decimal(field.type) else field
        for field in table.schema
    ]
    jetxl.write_sheet_arrow(table.cast(pyarrow.schema(fields)), output)


def reportlab_pdf(output: str, source: str) -> None:
    import pyarrow.parquet
    from reportlab.lib.pagesizes import A4
    from reportlab.platypus import SimpleDocTemplate, Table

    table = pyarrow.parquet.read_table(source)
    rows = [[str(value) for value in row.values()] for row in table.to_pylist()]
    style = [("FONTSIZE", (0, 0), (-1, -1), 8), ("LINEBELOW", (0, 0), (-1, -1), 0.25, "grey")]
    # One table for each page, with fixed sizes: splitting a single long one takes minutes.
    widths, per_page = [55, 60, 55, 75, 60, 170], 46
    pages = [
        Table([table.column_names, *rows[start : start + per_page]], widths, 14, style=style)
        for start in range(0, len(rows), per_page)
    ]
    SimpleDocTemplate(output, pagesize=A4).build(pages)


def docxtpl_docx(output: str, source: str, template: str) -> None:
    import pyarrow.parquet
    from docxtpl import DocxTemplate

    document = DocxTemplate(template)
    # Without escaping, a value with & or < would break the file.
    document.render({"shown": pyarrow.parquet.read_table(source).to_pylist()}, autoescape=True)
    document.save(output)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
