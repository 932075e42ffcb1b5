// Each of three workers sums with code that gets optimised, deoptimised and collected.
const { Worker, isMainThread, parentPort, workerData } = require("worker_threads");

function work(rounds) {
  let sum = 0;
  for (let generation = 0; generation < 4; generation++) {
    const step = new Function("sum", "i", `return (sum * 31 + i + ${generation}) % 1000003`);
    for (let i = 0; i < rounds / 4; i++) sum = step(sum, i % 5000 ? i : String(i).length + 0.5) | 0;
  }
  return sum + "tally".repeat(50).replace(/l+y/g, "").length;
}

if (isMainThread) {
  const start = (index) => new Worker(__filename, { workerData: Number(process.argv[2]) + index });
  const results = [0, 4, 8].map((index) => new Promise((done) => start(index).on("message", done)));
  Promise.all(results).then((sums) => console.log(sums.join(" ")));
} else {
  parentPort.postMessage(work(workerData));
}
