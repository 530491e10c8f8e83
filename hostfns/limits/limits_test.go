package limits

import (
	"fmt"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/wasmeval/wasmeval/hostfns/fault"
)

func TestParse(t *testing.T) {
	for _, c := range []struct {
		name Name
		text string
		want uint64
	}{
		{Fuel, "5e9", 5_000_000_000}, {Fuel, "1,000", 1_000}, {Sends, "1_000", 1_000}, {Fuel, "1.5e3", 1_500},
		{Memory, "512MiB", 512 << 20}, {Memory, "1.5 GiB", 3 << 29}, {Memory, "64MB", 64_000_000}, {LogBytes, "100", 100},
		{Timeout, "90s", 90_000}, {Timeout, "1h30m", 5_400_000},
	} {
		if got, err := c.name.Parse(c.text); got != c.want || err != nil {
			t.Errorf("%s %q: got %d, %v, want %d", c.name, c.text, got, err, c.want)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for _, c := range []struct {
		name       Name
		text, want string
	}{
		{Fuel, "lots", "not a valid fuel limit"}, {Fuel, "", "not a valid"}, {Fuel, "NaN", "not a valid"}, {Sends, "2.5", "not a valid"},
		{Fuel, "0", "must be between"}, {Fuel, "-1", "must be between"}, {Fuel, "1e30", "must be between"}, {Fuel, "Inf", "must be between"},
		{Memory, "4GiB", "must be between"}, {Memory, "-1", "not a valid"}, {Stack, "47MiB", "must be between"},
		{Timeout, "90", "not a valid"}, {Timeout, "-5s", "must be between"}, {Timeout, "10us", "must be between"},
		{"fule", "1", `no limit called "fule"`},
	} {
		_, err := c.name.Parse(c.text)
		if err == nil || fault.From(err, fault.Guest).Code != fault.Usage || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s %q: got %v, want a usage error with %q", c.name, c.text, err, c.want)
		}
	}
}

func TestParseReadsWhatFormatWrites(t *testing.T) {
	for name, defined := range definitions {
		for _, value := range []uint64{1, 1023, 1025, defined.standard, defined.most} {
			if got, err := name.Parse(name.Format(value)); got != value || err != nil {
				t.Errorf("%s: %d became %q and then %d, %v", name, value, name.Format(value), got, err)
			}
		}
	}
}

func TestExceededNamesTheLimitAndItsFlag(t *testing.T) {
	set := Limits{Fuel: 1_500, Memory: 3 << 30}
	for name, want := range map[Name]string{
		Fuel:   "fuel | reached the fuel limit of 1,500 | raise it with --fuel 3000",
		Memory: "memory | reached the memory limit of 3GiB | raise it with --memory 4194240KiB",
		Sends:  "quota | reached the sends limit of 200 | raise it with --limit sends=400",
		Stack:  "stack | reached the stack limit of 46MiB | ",
	} {
		if err := set.Exceeded(name); fmt.Sprintf("%s | %s | %s", err.Code, err.Message, err.Hint) != want {
			t.Errorf("got %#v, want %q", err, want)
		}
	}
}

func TestWithLeavesTheOriginal(t *testing.T) {
	original := Limits{Sends: 1}
	changed := original.With(Sends, 2).Resolved()
	if original.Get(Sends) != 1 || changed[Sends] != 2 || changed[Memory] != 256<<20 {
		t.Errorf("got %v and %v", original, changed)
	}
	if err := changed.Validate(); err != nil {
		t.Error(err)
	}
	if changed.With(Fuel, 0).Validate() == nil || changed.With("other", 1).Validate() == nil {
		t.Error("a zero or unknown limit is valid")
	}
}

func TestTank(t *testing.T) {
	set := Limits{Fuel: 10, InitFuel: 10}
	for flag, tank := range map[string]*Tank{"--fuel 20": NewTank(set), "--limit init-fuel=20": NewInitTank(set)} {
		if err := tank.Charge(4); err != nil || tank.Used() != 4 || tank.Left() != 6 {
			t.Errorf("got %v with %d used", err, tank.Used())
		}
		err := fault.From(tank.Charge(math.MaxUint64), fault.Guest)
		if err.Code != fault.Fuel || !strings.HasSuffix(err.Hint, flag) || tank.Used() != 10 {
			t.Errorf("got %#v with %d used", err, tank.Used())
		}
	}
	if err := NewTank(set).Charge(10); err != nil {
		t.Errorf("the last unit cannot be used: %v", err)
	}
}

func TestGrants(t *testing.T) {
	grants := Grants{AllowSandbox}
	if grants.Validate() != nil || grants.Require(AllowSandbox) != nil {
		t.Error("a grant was not honoured")
	}
	if err := fault.From(grants.Require(AllowNetwork), fault.Guest); err.Code != fault.Denied || !strings.Contains(err.Hint, "--allow network") {
		t.Errorf("got %#v", err)
	}
	if err := fault.From(Grants{"networks"}.Validate(), fault.Guest); !strings.Contains(err.Hint, "network") {
		t.Errorf("got %#v", err)
	}
}

func TestEveryLimitIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../docs/limits.md")
	if err != nil {
		t.Fatal(err)
	}
	for name, defined := range definitions {
		row := fmt.Sprintf("| `%s` | %s | `%s` |", name, name.Format(defined.standard), defined.code)
		if !strings.Contains(string(page), row) {
			t.Errorf("no row starts with %s", row)
		}
	}
}
