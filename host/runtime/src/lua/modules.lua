-- Puts Moonwire's search for Lua modules in the place of the standard one.

---@alias Progress fun(state: "running"|"loaded"|"failed")

---Gives a chunk, its file and whom to tell how it fares; or nil and where it looked; or false and an error.
---@type fun(name: string, path: string): function|false|nil, string, Progress
local open = ...
---@type string
local roots = select(2, ...)

local error, package, setmetatable, type = error, package, setmetatable, type

---@param chunk function
---@param progress Progress
---@param ... any
---@return any
local function run(chunk, progress, ...)
  ---@type "loaded"|"failed"
  local outcome = "failed"
  local _ <close> = setmetatable({}, {
    __close = function()
      progress(outcome)
    end,
  })
  progress("running")
  local value = chunk(...)
  outcome = "loaded"
  return value
end

---@param name string
---@return function|string loader
---@return string? file
package.searchers[2] = function(name)
  if type(package.path) ~= "string" then
    error("'package.path' must be a string", 0)
  end
  local chunk, detail, progress = open(name, package.path)
  if chunk == false then
    error(detail, 0)
  elseif chunk == nil then
    return detail
  end
  return function(...)
    return run(chunk, progress, ...)
  end, detail
end

package.path = roots .. package.path

return run
