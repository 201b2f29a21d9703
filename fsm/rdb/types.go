package rdb

import "fmt"

// A Kind is what a value is to a client, whatever its layout. The zero Kind is that of the types which
// this package does not read.
type Kind uint8

// The kinds.
const (
	KindString Kind = iota + 1
	KindList
	KindSet
	KindSortedSet
	KindHash
	KindStream
)

// String returns the name that TYPE gives the kind, or "unsupported".
func (k Kind) String() string {
	return [...]string{"unsupported", "string", "list", "set", "zset", "hash", "stream"}[k]
}

// A Type is the layout of a value's body.
type Type uint16

// The types. Each is the byte that stands for it, plus valkeyOnly if it is Valkey's own.
const (
	typeString           Type = 0
	typeList             Type = 1
	typeSet              Type = 2
	typeSortedSet        Type = 3 // scores as text
	typeHash             Type = 4
	typeSortedSetBinary  Type = 5
	typeEarlyModule      Type = 6
	typeModule           Type = 7
	typeHashZipmap       Type = 9
	typeListZiplist      Type = 10
	typeSetIntset        Type = 11
	typeSortedSetZiplist Type = 12
	typeHashZiplist      Type = 13
	typeListZiplists     Type = 14
	typeStream           Type = 15
	typeHashListpack     Type = 16
	typeSortedSetPack    Type = 17
	typeListNodes        Type = 18 // each a listpack, or one plain element
	typeStreamCounters   Type = 19
	typeSetListpack      Type = 20
	typeStreamActive     Type = 21
	typeEarlyTimedHash   Type = 22 // this and the next are from the release candidates of Redis 7.4
	typeEarlyTimedPack   Type = 23
	typeTimedHash        Type = 24
	typeTimedPack        Type = 25
	typeStreamReceipts   Type = 26
	typeStreamNacks      Type = 27
	typeArray            Type = 28
	typeKeyMetadata      Type = 243 // not a type, but it takes that place in a payload

	valkeyOnly          Type = 0x100
	typeValkeyTimedHash Type = valkeyOnly + 22
)

// TypeOf returns the type that a byte stands for in a version. Valkey and Redis differ from 22 on.
func TypeOf(code byte, written Version) Type {
	if written.isValkey() && Type(code) > typeStreamActive {
		return valkeyOnly + Type(code)
	}
	return Type(code)
}

// Code returns the byte that stands for the type.
func (t Type) Code() byte { return byte(t) }

// Kind returns what values of the type are.
func (t Type) Kind() Kind {
	switch t {
	case typeString:
		return KindString
	case typeList, typeListZiplist, typeListZiplists, typeListNodes:
		return KindList
	case typeSet, typeSetIntset, typeSetListpack:
		return KindSet
	case typeSortedSet, typeSortedSetBinary, typeSortedSetZiplist, typeSortedSetPack:
		return KindSortedSet
	case typeHash, typeHashZipmap, typeHashZiplist, typeHashListpack,
		typeEarlyTimedHash, typeEarlyTimedPack, typeTimedHash, typeTimedPack, typeValkeyTimedHash:
		return KindHash
	case typeStream, typeStreamCounters, typeStreamActive, typeStreamReceipts, typeStreamNacks:
		return KindStream
	default:
		return 0
	}
}

// since returns the oldest version in which a payload can have a type that [TypeFor] chooses.
func (t Type) since() Version {
	switch t {
	case typeStream:
		return Redis50
	case typeStreamCounters:
		return Redis70
	case typeStreamActive:
		return Redis72
	case typeTimedHash:
		return Redis74
	case typeStreamReceipts:
		return Redis86
	case typeStreamNacks:
		return Redis88
	case typeValkeyTimedHash:
		return Valkey90
	default:
		return Redis26
	}
}

// refuse fails with the name of a type that has no Kind.
func (d *Decoder) refuse(t Type) {
	switch t {
	case typeModule, typeEarlyModule:
		d.fail(errModule(d.Length()))
	case typeArray:
		d.fail(errArray)
	case typeKeyMetadata:
		d.fail(fmt.Errorf("a module's metadata on a key is %w", ErrUnsupported))
	default:
		d.fail(d.errType(t))
	}
}

var errArray = fmt.Errorf("the type array is %w", ErrUnsupported)

func errModule(id uint64) error {
	return fmt.Errorf("the module type %s is %w", moduleName(id), ErrUnsupported)
}

func (d *Decoder) errType(t Type) error {
	return fmt.Errorf("the type %d of RDB version %d is %w", t.Code(), d.version, ErrUnsupported)
}

// moduleName returns the name in the ID of a module's type: nine letters of six bits, above ten bits of version.
func moduleName(id uint64) string {
	const letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
	var name [9]byte
	for i := range name {
		name[i] = letters[id<<(6*i)>>58]
	}
	return string(name[:])
}
