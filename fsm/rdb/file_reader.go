package rdb

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
)

// In a file, each record begins with one of these bytes, with opFunction, or with the type of a key.
const (
	recordKeyMetadata = 243 // what modules have attached to the next key; in Valkey, slots that are moving to the node
	recordSlotInfo    = 244
	recordModuleAux   = 247
	recordIdle        = 248
	recordFrequency   = 249
	recordAux         = 250
	recordResize      = 251
	recordMillis      = 252
	recordSeconds     = 253
	recordSelect      = 254
	recordEnd         = 255
)

const (
	// firstWithChecksum is the first version whose files end with a checksum.
	firstWithChecksum Version = 5
	// maxAux is the size of the longest name or value of an auxiliary field that is read.
	maxAux = 1 << 10
)

// A RecordKind says which fields of a [Record] are set.
type RecordKind uint8

// The kinds of record.
const (
	KeyRecord        RecordKind = iota + 1 // Name, and the fields for keys
	AuxRecord                              // Name and Text: an auxiliary field, such as repl-id
	LibraryRecord                          // Text: the source of a library of functions
	ModuleRecord                           // Name: a module's type, whose data outside keys has been skipped
	SlotImportRecord                       // some of the keys are an unfinished copy of slots that another node owns
)

// A Record is a part of a file.
type Record struct {
	Kind       RecordKind
	Name, Text string
	// Declined says why Name or Text was skipped. For a key, [File.Value] says so.
	Declined error

	DB          int
	Type        Type
	Deadline    int64 // in Unix milliseconds, and at least 1; or 0 for none
	HasMetadata bool  // modules had attached data to the key, which has been skipped
}

// A File reads an RDB file, one record at a time. It reads no byte past the file's end. What is over its [Limits], or of an
// unsupported type, is skipped without being held.
type File struct {
	d      *Decoder
	input  *fileInput
	db     int
	unread bool // the latest record is a key whose value comes next
	layout Type // of that value
	ended  bool
}

// A fileInput sums what is read through it, and keeps a copy of it on request.
type fileInput struct {
	from io.Reader
	sum  uint64
	kept []byte
	room int // for more in kept; negative once it has overflowed
}

func (in *fileInput) Read(b []byte) (int, error) {
	n, err := in.from.Read(b)
	in.sum = UpdateChecksum(in.sum, b[:n])
	if in.room >= 0 {
		in.room -= n
		in.kept = append(in.kept, b[:n]...)
	}
	return n, err
}

// OpenFile reads the header of a file. from should be buffered. Any error is left for [File.Err].
func OpenFile(from io.Reader, limits Limits) *File {
	f := &File{input: &fileInput{from: from, room: -1}}
	f.d = NewDecoder(f.input, 0, limits)
	f.d.skips = true
	f.d.version = f.d.fileHeader()
	return f
}

// Version returns the version in the header.
func (f *File) Version() Version { return f.d.version }

// Offset counts the bytes that have been read.
func (f *File) Offset() int64 { return f.d.offset }

// Err returns the [*Error] that has stopped the reading, or nil. If the input ended early, its cause is [io.ErrUnexpectedEOF].
func (f *File) Err() error {
	if errors.Is(f.d.err, io.ErrUnexpectedEOF) {
		return &Error{Offset: f.d.offset, Cause: fmt.Errorf("the file is cut short: %w", io.ErrUnexpectedEOF)}
	}
	return f.d.err
}

// Next returns the next record. It returns false after an error, or once it has read the end of the file and checked the
// checksum. Until then, any record may be a damaged one.
func (f *File) Next() (r Record, ok bool) {
	if f.unread {
		f.skipValue()
	}
	for r.Kind == 0 && f.d.err == nil && !f.ended {
		f.d.declined = nil
		f.part(&r)
	}
	return r, f.d.err == nil && !f.ended
}

// skipValue reads past the value of the latest key.
func (f *File) skipValue() {
	f.d.decline(ErrUnsupported)
	_ = f.Value(struct{ Visitor }{}) // which is given no part of a declined value
}

// part reads a record, or something that applies to the next one.
func (f *File) part(r *Record) {
	d := f.d
	switch first := d.Byte(); first {
	case recordEnd:
		f.end()
	case recordSelect:
		f.db = int(min(d.Length(), math.MaxInt32))
	case recordResize:
		_, _ = d.Length(), d.Length()
	case recordSlotInfo:
		_, _, _ = d.Length(), d.Length(), d.Length()
	case recordIdle:
		d.Length()
	case recordFrequency:
		d.Byte()
	case recordMillis:
		r.Deadline = max(1, d.Millis())
	case recordSeconds:
		r.Deadline = max(1, 1000*littleEndian(d.begin(4)))
	case recordAux:
		*r = Record{Kind: AuxRecord, Name: d.text(maxAux), Text: d.text(maxAux)}
		r.Declined = d.declined
	case opFunction:
		*r = Record{Kind: LibraryRecord, Text: d.Text()}
		r.Declined = d.declined
	case opEarlyFunction:
		*r = Record{Kind: LibraryRecord, Name: d.earlyFunction(), Declined: ErrEarlyFunction}
	case recordModuleAux:
		*r = Record{Kind: ModuleRecord, Name: moduleName(d.Length())}
		d.skipModuleData()
	case recordKeyMetadata:
		f.metadataOrSlots(r)
	default:
		f.key(r, TypeOf(first, d.version))
	}
}

func (f *File) key(r *Record, t Type) {
	if t.Kind() == 0 && t != typeModule && t != typeEarlyModule && t != typeArray {
		f.d.stop(f.d.errType(t))
	}
	r.Kind, r.DB, r.Type, r.Name = KeyRecord, f.db, t, f.d.Text()
	if f.d.declined != nil {
		f.d.declined = fmt.Errorf("its name, at byte %d, was not read: %w", f.d.start, f.d.declined)
	}
	f.unread, f.layout = true, t
}

// metadataOrSlots reads the record for which Redis and Valkey have chosen the same byte.
func (f *File) metadataOrSlots(r *Record) {
	d := f.d
	if d.version.isValkey() {
		*r = Record{Kind: SlotImportRecord}
		d.skipText()                                       // the name of the job
		d.repeat(func() { _, _ = d.Length(), d.Length() }) // ranges of slots
		return
	}
	r.HasMetadata = true
	d.repeat(func() {
		d.begin(4) // the class
		d.skipModuleData()
	})
}

// earlyFunction skips a library that a release candidate of Redis 7.0 wrote, and returns its name.
func (d *Decoder) earlyFunction() string {
	name := d.text(maxAux)
	d.skipText() // the engine
	if described := d.Length() != 0; described {
		d.skipText()
	}
	d.skipText()
	return name
}

func (f *File) end() {
	f.ended = true
	if f.d.version < firstWithChecksum {
		return
	}
	computed := f.input.sum
	stated := binary.LittleEndian.Uint64(f.d.begin(checksumSize))
	if stated != 0 && stated != computed { // Redis writes 0 if rdbchecksum is off
		f.d.stop(errors.New("the file is damaged: it does not match its checksum"))
	}
}

// Value passes the value of the latest key to a visitor. If it is not called, Next skips the value.
//
// It returns why it gave up a value that may be sound, such as [ErrLimit] or [ErrUnsupported]. It may have passed on
// some parts by then, and the file can be read on. Damage, and any error of the visitor, is left for [File.Err].
func (f *File) Value(to Visitor) (declined error) {
	f.unread = false
	if f.layout.Kind() == 0 {
		f.d.skipUnsupported(f.layout)
	} else {
		f.d.Value(f.layout, to)
	}
	return f.d.declined
}

// ValueAndPayload is like Value. It also returns the value as a payload of DUMP, or "" if that would exceed maxSize.
func (f *File) ValueAndPayload(to Visitor, maxSize int) (payload string, declined error) {
	in := f.input
	in.kept, in.room = append(in.kept[:0], f.layout.Code()), maxSize-1-versionSize-checksumSize
	declined = f.Value(to)
	if in.room >= 0 {
		in.kept = binary.LittleEndian.AppendUint16(in.kept, uint16(f.d.version))
		payload = string(binary.LittleEndian.AppendUint64(in.kept, UpdateChecksum(0, in.kept)))
	}
	in.room = -1
	return payload, declined
}
