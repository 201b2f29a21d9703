// Package lua runs Lua scripts and functions as Redis does, within limits on their time and memory.
//
// An [Engine] is the way in. It uses gopher-lua's parser, code generator and virtual machine, imported
// as glua, but none of gopher-lua's libraries. Package compiler rewrites each script so that gopher-lua
// runs it correctly. The libraries that need this package's state (base, table, coroutine, math and
// redis) are here, and the others are in package lualib.
//
// All scripts share one Lua state, the vm. Three of its parts keep a script from harming the node or
// the next script:
//
//   - The tableWriter makes every write to a table. It refuses writes to the tables that scripts share,
//     such as _G and the libraries.
//   - The scheduler runs every protected call on a Lua thread of its own. If the call fails, the thread
//     is dropped, along with whatever state the error left it in.
//   - The meter is consulted before every instruction. When a limit is reached, it stops the script
//     with a panic that pcall cannot catch.
//
// A library of functions is loaded once into that state, and cached. After each call its local variables and
// tables are put back as its top-level code left them.
package lua
