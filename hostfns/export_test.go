package hostfns

import "reflect"

// RequestTypes is what each host function decodes its request into.
var RequestTypes = map[string]reflect.Type{
	"send": reflect.TypeFor[sendRequest](), "wait": reflect.TypeFor[waitRequest](), "check": reflect.TypeFor[checkRequest](),
	"judge": reflect.TypeFor[judgeRequest](), "sandbox": reflect.TypeFor[sandboxRequest](), "asset": reflect.TypeFor[assetRequest](),
	"log": reflect.TypeFor[logRequest](),
}

// KeysOf lists the keys that a request type takes.
var KeysOf = keysOf
