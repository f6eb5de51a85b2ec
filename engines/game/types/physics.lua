---@meta physics
-- For editors: what physics/src/lib.rs exports.

---@class physics.Rect
---@field x number
---@field y number
---@field width number
---@field height number

---@class physics.Ball
---@field x number
---@field y number
---@field radius number
---@field aim fun(self: physics.Ball, angle: number)
---@field step fun(self: physics.Ball, dt: number)
---@field bounce fun(self: physics.Ball, rect: physics.Rect): boolean

---@class physics
---@field Rect fun(x: number, y: number, width: number, height: number): physics.Rect
---@field Ball fun(x: number, y: number): physics.Ball
local physics = {}

return physics
