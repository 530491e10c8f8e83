package quickjs

// These hold for go-quickjs-wasi-reactor v0.15.1 only. Tests pin each of them.
const (
	// Functions that are not exported, by their index before any import is added.
	findLineNumber     = 459
	toQuotedStringFree = 736
	mallocUsableSize   = 858
	parseStatement     = 1070
	emitSourceLocation = 1084
	strtod             = 1596

	stackPointerGlobal = 0
	// The shadow stack as shipped. Once the stack has moved, the glue keeps its own data here.
	oldStackTop  = 174768
	oldStackSize = 64 << 10

	runtimeMallocSize = 24
	runtimeStackLimit = 128
	runtimeFrame      = 148

	contextRandomState = 288

	framePrevious = 0
	frameFunction = 8
	framePC       = 28

	objectClass    = 6
	objectBytecode = 32
	bytecodeStart  = 20
)

// The classes of functions that have bytecode: plain, generator, async, and async generator.
var bytecodeClasses = [...]int32{13, 17, 55, 59}

// A JSValue has its tag in the high 32 bits; an integer's tag is 0.
const (
	tagObject   = -1
	booleanTag  = 1 << 32
	undefined   = 3 << 32
	exception   = 6 << 32
	evalScript  = 0
	evalModule  = 1
	plainNative = 0
)
