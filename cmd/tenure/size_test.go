package main

import (
	"strings"
	"testing"
)

func TestASizeIsReadAsMeant(t *testing.T) {
	for text, want := range map[string]byteSize{
		"0": 0, "0.0": 0, "0GB": 0, "2": 2, "65536": 65536, "65536.0": 65536, "858993459.2": 858993459,
		"64KiB": 64 << 10, " 64 kB\r": 64_000, "64\u00a0MiB": 64 << 20, "512Mi": 512 << 20, "1gb": 1e9, "1G": 1e9,
		"1.5GB": 1.5e9, "1.500GB": 1.5e9, ".5GiB": 1 << 29, "1.1KiB": 1126,
		"1,500": 1500, "1,500 B": 1500, "1,048,576": 1 << 20, "10,00,000": 1e6, "1,000,000kB": 1e9, "1,500.5kB": 1_500_500,
	} {
		var got byteSize
		if err := got.UnmarshalText([]byte(text)); err != nil || got != want {
			t.Errorf("%q: got %d, %v; want %d", text, got, err, want)
		}
	}
}

func TestASizeInDoubtIsRefused(t *testing.T) {
	for cause, texts := range map[string][]string{
		"is ambiguous":       {"1,5GB", "1,5", "1,50 GiB", "0,5GB", "0,500", ",5GB", "5,GB", "1,500MB", "1,5000", "1,,000", "1.500,5MB", "1,2,3"},
		"fraction of a byte": {"0.5", "0.5B", "1.5", "1.500", "64.000", "0.0001kB"},
		"is not a size":      {"", "GB", "lots", "-1", "-1GB", "1.5.0", "1.000.000", "1 000", "1_000", "1e9", "0x10", "50%", "8EiB", "1GB2", "１GB"},
	} {
		for _, text := range texts {
			var got byteSize
			if err := got.UnmarshalText([]byte(text)); err == nil || !strings.Contains(err.Error(), cause) {
				t.Errorf("%q: got %d, %v; want an error with %q", text, got, err, cause)
			}
		}
	}
}
