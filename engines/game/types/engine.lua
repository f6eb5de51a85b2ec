---@meta engine
-- For editors: what src/api.rs exports.

---@class engine
---@field WIDTH integer
---@field HEIGHT integer
---@field rectangle fun(x: number, y: number, width: number, height: number, colour: integer)
---@field circle fun(x: number, y: number, radius: number, colour: integer)
---@field text fun(text: string, x: number, y: number, size: number, colour: integer)
---@field steering fun(): integer
local engine = {}

return engine
