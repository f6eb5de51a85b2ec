-- Draws the demo at the top of the terminal, above the log. Without a terminal it prints a frame now and then.
local canvas = require("canvas")

-- A character is about twice as tall as it is wide, so the world has two units for each row.
local COLUMNS, ROWS = 76, 14
local FRAMES_BETWEEN_PRINTS = 300

local SPARE = package.config:sub(1, 1) == "\\" and "copy plugins\\spare\\weather.dll plugins"
  or "cp plugins/spare/libweather.* plugins"
local HINTS = {
  "Edit scripts/main.lua, plugins/entity/src/lib.rs or plugins/canvas.c, and save.",
  "For a storm, drop a plugin in:  " .. SPARE,
}

local view = { WIDTH = COLUMNS, HEIGHT = ROWS * 2 }
local grid = canvas.Canvas(COLUMNS, ROWS)

function view.clear()
  grid:clear()
end

---@param x number
---@param y number
---@param glyph string One character.
function view.plot(x, y, glyph)
  grid:plot(x, y / 2, glyph)
end

---@param status string
---@return string[]
local function lines(status)
  local rule = "+" .. ("-"):rep(grid.width) .. "+"
  local all = { rule }
  for row = 1, grid.height do
    all[#all + 1] = "|" .. grid:row(row) .. "|"
  end
  table.move({ rule, status, table.unpack(HINTS) }, 1, #HINTS + 2, #all + 1, all)
  return all
end

---@param frame integer Counts from 1.
---@param status string
function view.show(frame, status)
  if canvas.is_terminal() then
    local all = lines(status)
    if frame == 1 then
      io.write("\27[2J\27[H", ("\n"):rep(#all))
    end
    -- Saves the cursor, draws from the top left, and puts the cursor back where the log goes on.
    io.write("\0277\27[H", table.concat(all, "\27[K\n"), "\27[K\0278")
    io.flush()
  elseif frame % FRAMES_BETWEEN_PRINTS == 1 then
    print(table.concat(lines(status), "\n"))
  end
end

return view
