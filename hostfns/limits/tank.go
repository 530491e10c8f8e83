package limits

// Tank is one attempt's fuel. The guest's instructions and the host's work on
// its behalf draw on the same tank, from one goroutine.
type Tank struct {
	name        Name
	limit, used uint64
	// AwaitRoom, if set, returns once the machine can spare the attempt this many more bytes.
	AwaitRoom func(bytes uint64) error
}

// NewTank returns a full tank.
func NewTank(l Limits) *Tank { return &Tank{name: Fuel, limit: l.Get(Fuel)} }

// NewInitTank returns a full tank for a pack's initialisation, whose work grows
// with the number of evals.
func NewInitTank(l Limits) *Tank { return &Tank{name: InitFuel, limit: l.Get(InitFuel)} }

// Charge takes fuel for work that is about to be done. If there is too little,
// it empties the tank and returns the fuel error.
func (t *Tank) Charge(amount uint64) error {
	if amount > t.Left() {
		t.used = t.limit
		return Limits{t.name: t.limit}.Exceeded(t.name)
	}
	t.used += amount
	return nil
}

// Occupy is called before the host takes memory for the attempt. It may wait, and fails only if cancelled.
func (t *Tank) Occupy(bytes int) error {
	if t.AwaitRoom == nil {
		return nil
	}
	return t.AwaitRoom(uint64(bytes))
}

// Used is the fuel charged so far.
func (t *Tank) Used() uint64 { return t.used }

// Left is the fuel that remains.
func (t *Tank) Left() uint64 { return t.limit - t.used }
