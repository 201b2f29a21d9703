package spool

import (
	"bytes"
	"testing"

	"pgregory.net/rapid"
)

func TestSpoolIsAQueue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var spool Spool
		var model bytes.Buffer
		sizes := rapid.SampledFrom([]int{1, 100, ChunkSize - 1, ChunkSize, 2*ChunkSize + 1})
		t.Repeat(map[string]func(*rapid.T){
			"put": func(t *rapid.T) {
				p := bytes.Repeat([]byte{rapid.Byte().Draw(t, "byte")}, sizes.Draw(t, "size"))
				spool.Put(p)
				model.Write(p)
				clear(p)
			},
			"take": func(t *rapid.T) {
				limit, wasEmpty := sizes.Draw(t, "limit"), model.Len() == 0
				got := spool.Take(limit)
				if len(got) > limit || (len(got) == 0) != wasEmpty || !bytes.Equal(got, model.Next(len(got))) || spool.Len() != model.Len() {
					t.Fatalf("took %d bytes, and %d are left of %d", len(got), spool.Len(), model.Len())
				}
			},
		})
	})
}
