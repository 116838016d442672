# Reads the project's file names, and prints each break of the layering. See .ci/layers.
#
# A target is the folder that holds src/, include/ or tests/. Its src/X and include/detsim/internal/X
# are one folder, TARGET/X. Its other headers, such as the public ones, are in no folder: to include
# one is to include what it includes. Neither folders nor whole targets may form a cycle. Tests may
# include anything but another target's src/.

function parent(path) { return sub(/\/[^\/]*$/, "", path) ? path : "." }

function normal(path) {
  while (sub(/[^\/.][^\/]*\/\.\.\//, "", path) || sub(/\/\.\//, "/", path)) {}
  return path
}

function target(path) { return sub(/\/(src|include|tests)\/.*/, "", path) ? path : parent(path) }

function folder(path) {
  if (path ~ /\/include\// && path !~ /\/include\/detsim\/internal\/.*\//) return ""
  path = parent(path)
  sub(/\/(src|include\/detsim\/internal)\//, "/", path)
  return path
}

function layered(path) { return path ~ /^(sim|fuzz|reports)\// && path !~ /\/tests\// }

function complain(text) { print text; failed = 1 }

# The project's file that `name` means in `file`, or "".
function resolve(file, name,    path) {
  sub(/\.pb\.h$/, ".proto", name)
  if ((path = normal(parent(file) "/" name)) in exists) return path
  if ((path = normal(target(file) "/src/" name)) in exists) return path
  if (name in exported) return exported[name]
  return name in exists ? name : name in hidden ? hidden[name] : ""
}

function read_source(file,    line, number, parts, found) {
  while ((getline line < file) > 0) {
    ++number
    if (line !~ /^[ \t]*(#[ \t]*include|import( public)?)[ \t]*["<]/) continue
    split(line, parts, /["<>]/)
    if (line ~ /^[^"]*</ && parts[2] !~ /^detsim\//) continue
    if ((found = resolve(file, parts[2])) == "") continue
    included[file, ++includes[file]] = found
    place[file, includes[file]] = file ":" number " includes " parts[2]
    if (found ~ /\/src\// && target(found) != target(file))
      complain(place[file, includes[file]] ", which is in another target's src/: " found)
  }
}

function read_cmake(file,    line, number, words, count, i, in_paths) {
  while ((getline line < file) > 0) {
    ++number
    sub(/#.*/, "", line)
    if (tolower(line) ~ /include_directories/) in_paths = 1
    count = split(line, words, /[ \t()";>]+/)
    for (i = 1; i <= count; ++i) {
      if (words[i] !~ /\/src(\/|$)/ || words[i] ~ /CMAKE_CURRENT_(SOURCE|LIST)_DIR[}]\/src/) continue
      if (in_paths || words[i] ~ /^-I|\.\.\//)
        complain(file ":" number " names " words[i] ", which is another target's src/")
    }
    if (line ~ /\)/) in_paths = 0
  }
}

function add_edge(from, to, reason) {
  if (from == to || (from, to) in why) return
  why[from, to] = reason
  if (!(from in edges)) nodes[++node_count] = from
  edge[from, ++edges[from]] = to
}

# Adds an edge from the folder `from` to that of `header`, or to those that it leads to.
function reach(from, header, reason,    i, name) {
  if (folder(header) != "") return add_edge(from, folder(header), reason)
  if ((from, header) in reached) return
  reached[from, header] = 1
  name = header
  sub(/.*\/include\//, "", name)
  for (i = 1; i <= includes[header]; ++i)
    reach(from, included[header, i], reason "\n    and through " name ", " place[header, i])
}

# A depth-first search. Each edge back into the stack closes a cycle.
function visit(node, depth,    i, j, names, reasons) {
  if (node in finished) return
  stack[depth] = node
  if (node in depth_of) {
    for (j = depth_of[node]; j < depth; ++j) {
      names = names stack[j] " -> "
      reasons = reasons "\n  " why[stack[j], stack[j + 1]]
    }
    return complain("cycle: " names node reasons)
  }
  depth_of[node] = depth
  for (i = 1; (node, i) in edge; ++i) visit(edge[node, i], depth + 1)
  finished[node] = 1
}

{
  files[NR] = name = $0
  exists[$0] = 1
  if (sub(/.*\/include\//, "", name)) exported[name] = $0
  else if (sub(/.*\/src\//, "", name)) hidden[name] = $0
}

END {
  for (f = 1; f <= NR; ++f) {
    if (files[f] ~ /(\.cmake|CMakeLists\.txt)$/) read_cmake(files[f])
    else read_source(files[f])
    close(files[f])
  }
  for (f = 1; f <= NR; ++f) {
    file = files[f]
    for (n = 1; layered(file) && n <= includes[file]; ++n) {
      add_edge(target(file), target(included[file, n]), place[file, n])
      if (folder(file) != "") reach(folder(file), included[file, n], place[file, n])
    }
  }
  for (n = 1; n <= node_count; ++n) visit(nodes[n], 0)
  exit failed
}
