// Summarises logs: classes, maps, regular expressions, closures, sorting and JSON.
const fs = require("fs");

class User {
  sizes = [];
  errors = 0;

  add(status, size) {
    this.sizes.push(size);
    if (status >= 400) this.errors++;
  }

  summary() {
    const mean = this.sizes.reduce((sum, size) => sum + size, 0) / this.sizes.length;
    return { mean, largest: this.sizes.sort((a, b) => b - a)[0], errors: this.errors };
  }
}

for (const path of process.argv.slice(2)) {
  const users = new Map();
  const words = new Map();
  for (const line of fs.readFileSync(path, "utf8").split("\n")) {
    const match = /^(\w+) \/(\w+)\/\d+ (\d+) (\d+) (.*)/.exec(line);
    if (!match) continue;
    if (!users.has(match[1])) users.set(match[1], new User());
    users.get(match[1]).add(Number(match[3]), Number(match[4]));
    for (const word of match[5].split(" ")) words.set(word, (words.get(word) ?? 0) + 1);
  }
  const summaries = [...users].map(([name, user]) => [name, user.summary()]);
  console.log(JSON.stringify([summaries, [...words].sort((a, b) => b[1] - a[1])]));
}
