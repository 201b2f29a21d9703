package bench

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"html"
	"slices"
	"strings"
	"testing"
)

// The chart has a panel for each measure, two abreast, each with a scale of its own. Every bar has its
// name and its figure beside it, so colour is never needed to read it. The chart has its own
// background, because a page may be dark while the reader's system is not.
const chartStyle = `
svg { font: 13px system-ui, sans-serif }
.page { fill: #ffffff } text { fill: #1f2328 } .note { fill: #59636e } .bar { fill: #868f99 } .bar.ours { fill: #0b62c4 }
.title, text.ours { font-weight: 600 }
@media (prefers-color-scheme: dark) {
  .page { fill: #0d1117 } text { fill: #f0f6fc } .note { fill: #a5adb8 } .bar { fill: #6e7681 } .bar.ours { fill: #58a6ff }
}
`

// The chart's dimensions, in pixels.
const (
	chartMargin = 18
	panelWidth  = 404
	nameWidth   = 112
	longestBar  = 184
	titleHeight = 40
	barPitch    = 19
	panelGap    = 18
)

var unitsInWords = map[string]string{"1000/s": "thousands a second", "bytes": "bytes", "ms": "milliseconds", "s": "seconds"}

func (r summaryRow) measuredSystems() []system {
	return slices.DeleteFunc(slices.Clone(systems), func(s system) bool { return len(r.samples[s]) == 0 })
}

// chart draws the summary's main rows as SVG.
func (s summary) chart() []byte {
	charted := slices.DeleteFunc(slices.Clone(s), func(r summaryRow) bool { return !r.charted })
	var panels bytes.Buffer
	top := chartMargin
	for abreast := range slices.Chunk(charted, 2) {
		bars := 0
		for column, r := range abreast {
			r.drawPanel(&panels, chartMargin+column*panelWidth, top)
			bars = max(bars, len(r.measuredSystems()))
		}
		top += titleHeight + bars*barPitch + panelGap
	}
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" role="img">
<title>Tenure beside Redis and etcd</title>
<desc>%[3]s</desc>
<style>%[4]s</style>
<rect class="page" width="100%%" height="100%%" rx="6"/>
%[5]s</svg>
`, chartMargin+2*panelWidth, top, html.EscapeString(strings.Join(each(charted, summaryRow.describe), "\n")), chartStyle, panels.Bytes())
}

// describe gives a panel in words, for a screen reader.
func (r summaryRow) describe() string {
	figures := each(r.measuredSystems(), func(s system) string { return fmt.Sprintf("%s %s", s, r.cell(s)) })
	return fmt.Sprintf("%s, %s: %s.", r.name, unitsInWords[r.unit], strings.Join(figures, "; "))
}

func (r summaryRow) drawPanel(svg *bytes.Buffer, left, top int) {
	better := "less is better"
	if r.group == ratesGroup {
		better = "more is better"
	}
	fmt.Fprintf(svg, `<g transform="translate(%d %d)">
<text class="title" y="13">%s</text>
<text class="note" y="30">%s, %s</text>
`, left, top, html.EscapeString(r.name), unitsInWords[r.unit], better)
	measured := r.measuredSystems()
	values := each(measured, func(s system) float64 { return percentile(r.samples[s], 50) })
	for i, s := range measured {
		class := "theirs"
		if s == tenureSystem {
			class = "ours"
		}
		y, length := titleHeight+i*barPitch, max(1, longestBar*values[i]/slices.Max(values))
		fmt.Fprintf(svg, `<text class="%s" y="%d">%s</text>`, class, y+12, s)
		fmt.Fprintf(svg, `<rect class="bar %s" x="%d" y="%d" width="%.1f" height="14"/>`, class, nameWidth, y, length)
		fmt.Fprintf(svg, `<text class="%s" x="%.1f" y="%d">%s</text>`+"\n", class, nameWidth+length+6, y+12, r.cell(s))
	}
	svg.WriteString("</g>\n")
}

func TestChartDrawsBarsInProportion(t *testing.T) {
	var s summary
	shown := measure{ratesGroup, "SET & GET", "1000/s", true}
	s.add(shown, redisSystem, 40)
	s.add(shown, tenureSystem, 10)
	s.add(measure{ratesGroup, "Left out", "1000/s", false}, tenureSystem, 1)
	var chart struct {
		Description string `xml:"desc"`
		Bars        []struct {
			Width float64 `xml:"width,attr"`
		} `xml:"g>rect"`
	}
	must(t, xml.Unmarshal(s.chart(), &chart))
	if len(chart.Bars) != 2 || chart.Bars[0].Width != longestBar || chart.Bars[1].Width != longestBar/4 {
		t.Errorf("the bars are %v", chart.Bars)
	}
	if want := "SET & GET, thousands a second: Redis 40.0; Tenure 10.0."; chart.Description != want {
		t.Errorf("the description is %q, want %q", chart.Description, want)
	}
}
