package protocol

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync/atomic"
)

const maxPercentiles = 100

var (
	errNotPercentiles  = errors.New("Invalid latency-tracking-info-percentiles parameters")
	errPercentileRange = errors.New("latency-tracking-info-percentiles parameters should sit between [0.0,100.0]")
	errManyPercentiles = fmt.Errorf("there may be at most %d percentiles", maxPercentiles)
)

// percentiles are those that INFO latencystats shows. They are safe for concurrent use.
type percentiles struct {
	chosen atomic.Pointer[[]float64] // nil for the default
}

func (p *percentiles) load() []float64 {
	if chosen := p.chosen.Load(); chosen != nil {
		return *chosen
	}
	return []float64{50, 99, 99.9}
}

func (p *percentiles) parameter() parameter {
	var shown []string
	for _, percent := range p.load() {
		shown = append(shown, formatPercentile(percent))
	}
	return parameter{strings.Join(shown, " "), func(arg string) (func(), error) {
		chosen, err := parsePercentiles(arg)
		return func() { p.chosen.Store(&chosen) }, err
	}}
}

func parsePercentiles(arg string) (chosen []float64, err error) {
	for word := range strings.FieldsSeq(arg) {
		percent, err := strconv.ParseFloat(word, 64)
		switch {
		case err != nil || math.IsNaN(percent):
			return nil, errNotPercentiles
		case percent < 0 || percent > 100:
			return nil, errPercentileRange
		case len(chosen) == maxPercentiles:
			return nil, errManyPercentiles
		}
		chosen = append(chosen, percent)
	}
	return chosen, nil
}

// formatPercentile keeps up to six decimals.
func formatPercentile(percent float64) string {
	return strconv.FormatFloat(math.Round(percent*1e6)/1e6, 'f', -1, 64)
}
