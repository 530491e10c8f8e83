package stats

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mathext"
)

// z is the 97.5th percentile of the normal distribution.
const z = 1.959963984540054

// Estimate is a measured value. One that could not be measured is a nil *Estimate.
type Estimate struct {
	Value float64 `json:"value"`
	// Interval is nil when there are too few evals to tell.
	Interval *Interval `json:"interval"`
}

// Interval is a 95% confidence interval.
type Interval struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// sample holds observations in clusters, one for each eval, since attempts at
// one eval are not independent.
type sample []cluster

type cluster struct{ size, sum float64 }

func (s *sample) add(size int32, sum float64) {
	if size > 0 {
		*s = append(*s, cluster{float64(size), sum})
	}
}

// mean returns the mean of the observations, and how many there are.
func (s sample) mean() (mean, size float64) {
	var sum float64
	for _, c := range s {
		size += c.size
		sum += c.sum
	}
	return sum / size, size
}

// margin is half of the mean's t interval, from the cluster-robust (CR1)
// variance. It needs two clusters.
func (s sample) margin() float64 {
	mean, size := s.mean()
	var squares float64
	for _, c := range s {
		residual := c.sum - mean*c.size
		squares += residual * residual
	}
	clusters := float64(len(s))
	return studentT(clusters-1) * math.Sqrt(squares*clusters/(clusters-1)) / size
}

// average estimates a mean that lies between lowest and 1.
func (s sample) average(lowest float64) *Estimate {
	if len(s) == 0 {
		return nil
	}
	mean, _ := s.mean()
	if len(s) == 1 {
		return &Estimate{Value: mean}
	}
	margin := s.margin()
	return &Estimate{mean, &Interval{max(mean-margin, lowest), min(mean+margin, 1)}}
}

// rate estimates a proportion by Wilson's interval. With repeats it takes the
// effective sample size of Korn and Graubard, kept between the sizes that fully
// correlated and fully independent repeats would give.
func (s sample) rate() *Estimate {
	if len(s) == 0 {
		return nil
	}
	rate, size := s.mean()
	if len(s) == 1 && size > 1 {
		return &Estimate{Value: rate}
	}
	var squares float64
	for _, c := range s {
		squares += c.size * c.size
	}
	effective := size * size / squares
	if effective < size && rate > 0 && rate < 1 {
		standardError := s.margin() / z
		effective = min(max(rate*(1-rate)/(standardError*standardError), effective), size)
	}
	return &Estimate{rate, wilson(rate, effective)}
}

func wilson(rate, size float64) *Interval {
	shrink := 1 + z*z/size
	centre := (rate + z*z/(2*size)) / shrink
	margin := z * math.Sqrt(rate*(1-rate)/size+z*z/(4*size*size)) / shrink
	// Rounding must not put a rate of 0 or 1 outside its own interval.
	return &Interval{min(max(centre-margin, 0), rate), max(min(centre+margin, 1), rate)}
}

// difference estimates the mean of paired differences in rate, one to a cluster.
// As Bonett and Price do, it adds one gain and one loss, which keeps the
// interval honest when few pairs differ.
func (s sample) difference() *Estimate {
	if len(s) == 0 {
		return nil
	}
	mean, size := s.mean()
	squares := 2.0
	for _, c := range s {
		squares += c.sum * c.sum
	}
	centre := mean * size / (size + 2)
	margin := z * math.Sqrt((squares/(size+2)-centre*centre)/(size+2))
	return &Estimate{mean, &Interval{max(centre-margin, -1), min(centre+margin, 1)}}
}

// studentT is the 97.5th percentile of Student's t distribution.
func studentT(freedom float64) float64 {
	x := mathext.InvRegIncBeta(0.5, freedom/2, 0.95)
	return math.Sqrt(freedom * x / (1 - x))
}

// signTest is the exact two-sided p-value for gains and losses being equally
// likely. Without repeats it is McNemar's test.
func signTest(gains, losses int) float64 {
	if gains == losses {
		return 1
	}
	fewer, more := float64(min(gains, losses)), float64(max(gains, losses))
	return min(1, 2*mathext.RegIncBeta(more, fewer+1, 0.5))
}

// allDrawn is the chance that k draws from total, without replacement, all come
// from some: C(some, k) / C(total, k).
func allDrawn(some, total int32, k int) float64 {
	if int(some) < k {
		return 0
	}
	chance := 1.0
	for i := range int32(k) {
		chance *= float64(some-i) / float64(total-i)
	}
	return chance
}

// Percentiles describes a quantity over attempts.
type Percentiles struct {
	Mean float64 `json:"mean"`
	P50  float64 `json:"p50"`
	P90  float64 `json:"p90"`
	P95  float64 `json:"p95"`
	P99  float64 `json:"p99"`
	Max  float64 `json:"max"`
}

// percentiles sorts values, and interpolates linearly between ranks.
func percentiles(values []float64) *Percentiles {
	if len(values) == 0 {
		return nil
	}
	slices.Sort(values)
	at := func(fraction float64) float64 {
		rank, weight := math.Modf(fraction * float64(len(values)-1))
		below, above := values[int(rank)], values[min(int(rank)+1, len(values)-1)]
		return below + weight*(above-below)
	}
	var mean float64
	for i, value := range values {
		mean += (value - mean) / float64(i+1)
	}
	return &Percentiles{mean, at(0.5), at(0.9), at(0.95), at(0.99), at(1)}
}
