"""Run notebooks, and store their outputs: python tests/notebooks/refresh.py notebooks/*.ipynb

A cell tagged `live` is stored with no output, since a widget needs a running kernel.
"""

import sys

import nbformat
from nbclient import NotebookClient

if __name__ == "__main__":
    for path in sys.argv[1:]:
        notebook = nbformat.read(path, as_version=4)
        NotebookClient(notebook, record_timing=False, store_widget_state=False).execute()
        for cell in notebook.cells:
            if "live" in cell.metadata.get("tags", []):
                cell.outputs = []
        nbformat.write(notebook, path)
