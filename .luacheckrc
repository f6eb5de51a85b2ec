std = "lua54"
read_globals = { "moonwire" }

-- The cases share globals, in capitals, with the modules that they write, and drop values to have them collected.
files["host/runtime/tests"] = { ignore = { "11[123]/[A-Z_]+", "311" }, max_line_length = false }
files["host/dist/tests/hosts/love"] = { std = "luajit", globals = { "love" } }
