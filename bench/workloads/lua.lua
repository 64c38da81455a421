-- Reaches the compiler, the VM, the collector and each library, printing nothing that varies by run.
local function try(f, ...) print(select(2, pcall(f, ...))) end

-- Every operator on the edges of every width, at run time and through the constant folder.
local edges = {
  "0", "1", "-1", "63", "127", "128", "-129", "255", "32768", "65535", "0x7fffffff", "-0x80000001",
  "0x100000000", "9007199254740993", "0x7fffffffffffffff", "0x8000000000000000",
  "0.5", "-2.5", "3.0", "2^53", "2^63", "-2^63", "1e308", "5e-324", "'10'", "'0x1p4'",
}
for op in ("+ - * / // % ^ & | ~ << >> < <= == .."):gmatch("%S+") do
  for _, a in ipairs(edges) do
    local row = {}
    for _, b in ipairs(edges) do
      for _, form in ipairs { "return (%s) %s (%s)", "local a = %s return a %s (%s)" } do
        local _, result = pcall(load(form:format(a, op, b), "=edge"))
        row[#row + 1] = result ~= result and "nan" or tostring(result)
      end
    end
    print(table.concat(row, " "))
  end
end
for _, text in ipairs(edges) do
  local x = load("return " .. text)()
  print(math.tointeger(x), math.floor(x), math.ceil(x), math.abs(x), math.fmod(x, 7), math.modf(x))
  try(string.format, "%5d %x %o %q", x, x, x, x)
  print(("%a %.3f %10.4g"):format(x, x, x))
  for format in ("b B <i2 >I2 <i3 >i7 j <i16 f >d"):gmatch("%S+") do
    try(function() return string.unpack(format, string.pack(format, x)) end)
  end
end

-- Text.
local text = utf8.char(72, 233, 955, 8364, 0x1F600, 0x7FFFFFFF) .. " (a(b)c) key=val, n=42\0\255\x80"
print(text:byte(1, -1))
print(utf8.len(text, 1, -1, true), utf8.offset(text, 4), utf8.codepoint(text, 1, 13, true))
print(("%q"):format(text:upper():reverse():rep(3, "-"):sub(-70, 90)))
for _, pattern in ipairs { "%b()", "(%w+)=(%w+)", "[\128-\255]+", "%f[%d]%d+", "()[^%s%p]-()%c", "^.?" } do
  print(text:find(pattern))
  print(text:gsub(pattern, "<%0>"))
end

-- Tables, under each collector.
math.randomseed(42)
for _, mode in ipairs { "generational", "incremental" } do
  collectgarbage(mode)
  local list, map, weak = {}, {}, setmetatable({}, { __mode = "v" })
  for i = 1, 30000 do
    local n = math.random(-1 << 40, 1 << 40)
    list[i], map[n], map[n / 3], map["k" .. n % 999], weak[i] = n, i, i, { i }, {}
  end
  table.sort(list, function(a, b) return math.ult(a, b) end)
  table.move(list, 1, 500, 250)
  table.insert(list, 7, table.remove(list, 900))
  local hash, keys = 0, 0
  for _, n in ipairs(list) do hash = (hash ~ n) * 0x100000001b3 + map[n] end
  for _ in pairs(map) do keys = keys + 1 end
  collectgarbage()
  print(hash, keys, next(weak), math.random(), table.unpack(list, 1, 5))
end

-- Coroutines, closures, metamethods, dumped code and the debug library.
local function primes(limit)
  local crossed = {}
  for n = 2, limit do
    if crossed[n] then goto next end
    coroutine.yield(n)
    for multiple = n * n, limit, n do crossed[multiple] = true end
    ::next::
  end
end
local sum = 0
for prime in coroutine.wrap(load(string.dump(primes))), 100000 do sum = sum + prime end
for x = 1, 0, -0.125 do sum = sum + math.sin(x) end
print(sum)
do
  local meta = { __index = function(_, k) return k * 2 end, __len = function() return -3 end }
  meta.__call = function(_, ...) return select("#", ...), ... end
  meta.__close = function() print("closed") end
  local object <close> = setmetatable({}, meta)
  print(object[21], #object, object(nil, 2))
  try(function() return object < 1 end)
end
local lines = 0
debug.sethook(function(_, line) lines = lines + line end, "l")
coroutine.wrap(primes)(10)
debug.sethook()
print(lines, debug.getlocal(primes, 1), debug.traceback("here"))
try(function() local function deep(n) return 1 + deep(n + 1) end return deep(1) end)
print(load("x = = 1"))
print(os.date("!%Y-%m-%d %H:%M:%S", 1 << 33))
local file = io.tmpfile()
file:write(1 << 62, " ", 0.1, " 0x1F\n", text):seek("set")
print(file:read("n", "n", "n", "l", 5, "a"))
