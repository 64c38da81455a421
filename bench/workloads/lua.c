// Runs the Lua script on standard input.
#include <stdio.h>

#include "lauxlib.h"
#include "lualib.h"

int main(void) {
  lua_State *lua = luaL_newstate();
  luaL_openlibs(lua);
  if (luaL_dofile(lua, NULL)) {
    fprintf(stderr, "%s\n", lua_tostring(lua, -1));
    return 1;
  }
  lua_close(lua);
  return 0;
}
