// For Rhino, which either compiles it to classes or interprets it.
function queens(n, row, columns) {
    if (row == n) return 1;
    var count = 0;
    for (var c = 0; c < n; c++)
        if (columns.every((other, r) => other != c && Math.abs(other - c) != row - r))
            count += queens(n, row + 1, columns.concat(c));
    return count;
}
print("queens", queens(7, 0, []));

function* fibonacci() { for (var [a, b] = [0, 1]; ; [a, b] = [b, a + b]) yield a; }
var numbers = [];
for (var n of fibonacci()) { if (numbers.push(n) == 90) break; }
print(numbers.slice(-3), (numbers[89] / numbers[88]).toFixed(15), Math.sin(1e10), (255.5).toString(16));

var counts = {};
numbers.join(" ").replace(/(\d)\1+/g, run => counts[run] = (counts[run] || 0) + 1);
print(JSON.stringify(JSON.parse(JSON.stringify(counts)), Object.keys(counts).sort(), 1));
print(new Date(Date.UTC(2000, 1, 29, 12)).toISOString(), encodeURIComponent("größe"));

var list = new java.util.ArrayList(["pear", "fig", "apple"]);
list.sort(new java.util.Comparator({compare: (a, b) => String(a).length - String(b).length}));
var thread = new JavaAdapter(java.lang.Thread, {run: () => print("from a thread", list)});
thread.start();
thread.join();
try { list.get(9); } catch (e) { print(e.javaException); }
try { null.x; } catch (e) { print(e, e.lineNumber); }
