function love.conf(settings)
  for _, module in ipairs({ "window", "graphics", "audio", "joystick" }) do
    settings.modules[module] = false
  end
end
