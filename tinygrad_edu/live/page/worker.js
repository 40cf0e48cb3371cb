// Python, on Pyodide, away from the page's own thread.

const VENDOR = new URL("vendor/", import.meta.url).href;

// pygraphviz has no wheel for Pyodide. Viz.js is the same Graphviz, so it stands in.
const PYTHON = `
import sys, types

class AGraph:
    def __init__(self, string):
        self.source = string

    def draw(self, **options):
        return render_svg(self.source).encode()

    def close(self):
        pass

sys.modules["pygraphviz"] = types.SimpleNamespace(AGraph=AGraph)

from tinygrad_edu.live import start

start().answer
`;

async function download(name) {
  const response = await fetch(VENDOR + name);
  if (!response.ok) throw new Error(`${name} is missing`);
  return response;
}

async function startPython() {
  postMessage({ progress: 0.05, doing: "Downloading Python and NumPy (about 20 MB)…" });
  const names = await (await download("packages.json")).json();
  const parts = [
    download("pyodide.asm.wasm") // Pyodide would wait for ever for a file that is not there
      .then((response) => response.arrayBuffer())
      .then(() => import(`${VENDOR}pyodide.mjs`))
      .then(({ loadPyodide }) => loadPyodide({ indexURL: VENDOR })),
    import(`${VENDOR}viz.js`).then(({ instance }) => instance()),
    ...names.map(async (name) => (await download(name)).arrayBuffer()),
  ];
  let done = 0;
  const counted = (part) => {
    postMessage({ progress: (0.75 * ++done) / parts.length, doing: "Starting Python…" });
    return part;
  };
  const [pyodide, viz, ...packages] = await Promise.all(parts.map((part) => part.then(counted)));

  postMessage({ progress: 0.85, doing: "Importing NumPy and tinygrad_edu…" });
  const extractDir = pyodide.runPython("import site; site.getsitepackages()[0]");
  for (const bytes of packages) pyodide.unpackArchive(bytes, "zip", { extractDir });
  pyodide.globals.set("render_svg", (source) => viz.renderString(source, { format: "svg" }));
  return pyodide.runPython(PYTHON);
}

const started = startPython();
onmessage = async ({ data }) => {
  try {
    postMessage({ frame: (await started)(data) });
  } catch (error) {
    postMessage({ error: error.message.trim().split("\n").at(-1) });
  }
};
