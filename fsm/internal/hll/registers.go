package hll

const (
	registerBits = 6
	registerMask = 1<<registerBits - 1
)

// Registers is the union of some sketches, with a byte for each register. The zero value is empty.
type Registers [RegisterCount]uint8

// Include raises each register to its value in s. After an error, some may have been raised.
func (r *Registers) Include(s Sketch) error {
	body := s.text[HeaderSize:]
	if s.IsDense() {
		r.includeDense(body)
		return nil
	}
	index := 0
	for offset := 0; offset < len(body); {
		each, ok := readRun(body, offset)
		if !ok || index+each.length > RegisterCount {
			return ErrCorrupt
		}
		for i := index; each.rank > 0 && i < index+each.length; i++ {
			r[i] = max(r[i], each.rank)
		}
		index, offset = index+each.length, offset+each.size
	}
	if index != RegisterCount {
		return ErrCorrupt
	}
	return nil
}

// includeDense takes four registers from every three bytes.
func (r *Registers) includeDense(packed string) {
	for rest := r[:]; len(rest) >= 4 && len(packed) >= 3; rest, packed = rest[4:], packed[3:] {
		four := uint32(packed[0]) | uint32(packed[1])<<8 | uint32(packed[2])<<16
		rest[0] = max(rest[0], uint8(four)&registerMask)
		rest[1] = max(rest[1], uint8(four>>registerBits)&registerMask)
		rest[2] = max(rest[2], uint8(four>>(2*registerBits))&registerMask)
		rest[3] = max(rest[3], uint8(four>>(3*registerBits)))
	}
}

// pack writes the registers into a dense body of zeros.
func (r *Registers) pack(packed []byte) {
	for index, rank := range r {
		if rank > 0 {
			setDenseRegister(packed, index, rank)
		}
	}
}

func denseRegister[T string | []byte](packed T, index int) uint8 {
	at, shift := index*registerBits/8, index*registerBits%8
	rank := packed[at] >> shift
	if shift+registerBits > 8 {
		rank |= packed[at+1] << (8 - shift)
	}
	return rank & registerMask
}

func setDenseRegister(packed []byte, index int, rank uint8) {
	at, shift := index*registerBits/8, index*registerBits%8
	flipped := denseRegister(packed, index) ^ rank
	packed[at] ^= flipped << shift
	if shift+registerBits > 8 {
		packed[at+1] ^= flipped >> (8 - shift)
	}
}
