package rdb

import "fmt"

// Each part of a module's data begins with one of these, so that a server without the module can skip it.
const (
	moduleEnd = iota
	moduleSigned
	moduleUnsigned
	moduleFloat
	moduleDouble
	moduleString
)

// Each element of an array has its index, one of these, and its value.
const (
	arrayString = iota
	arrayInteger
	arrayDouble
	arrayShortString
)

// skipUnsupported declines a value whose type has no Kind, and reads to its end. It stops if the layout is unknown.
func (d *Decoder) skipUnsupported(t Type) {
	switch t {
	case typeModule:
		d.decline(errModule(d.Length()))
		d.skipModuleData()
	case typeArray:
		d.decline(errArray)
		d.skipArray()
	case typeEarlyModule:
		d.stop(fmt.Errorf("%w, and this early form of it cannot be skipped", errModule(d.Length())))
	default:
		d.stop(d.errType(t))
	}
}

// skipText reads a string without holding it.
func (d *Decoder) skipText() {
	declined := d.declined
	d.declined = ErrUnsupported
	d.Text()
	d.declined = declined
}

func (d *Decoder) skipModuleData() {
	for d.err == nil {
		switch tag := d.Length(); tag {
		case moduleEnd:
			return
		case moduleSigned, moduleUnsigned:
			d.Length()
		case moduleFloat:
			d.begin(4)
		case moduleDouble:
			d.begin(8)
		case moduleString:
			d.skipText()
		default:
			d.stop(fmt.Errorf("a module's data has no part of kind %d", tag))
		}
	}
}

func (d *Decoder) skipArray() {
	count := d.Length()
	if hasCursor := d.Length() != 0; hasCursor {
		d.Length()
	}
	for ; count > 0 && d.err == nil; count-- {
		d.Length()
		switch tag := d.Length(); tag {
		case arrayString, arrayShortString:
			d.skipText()
		case arrayInteger, arrayDouble:
			d.begin(8)
		default:
			d.stop(fmt.Errorf("an array has no element of kind %d", tag))
		}
	}
}
