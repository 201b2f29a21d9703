// Package geo has the geometry of the GEO commands: the scores that stand for points, the distances
// between points, and the ranges of scores in which to search for those within an area.
//
// # The same bits on every processor
//
// A distance can be stored, and decides what a search finds, so every replica must compute the same one.
// IEEE 754 fixes the results of +, -, ×, ÷ and the square root, and this package uses nothing else.
// It has its own trigonometry, because that of package math differs between processors.
//
// Go may also fuse x*y + z into one instruction that rounds only once, and does so on arm64. It may not if
// the product is converted explicitly, so write every product with [mul]. That goes for halving too, which
// the compiler turns into a product. Package portability finds any that is missed.
//
// The order of operations in each formula is the one that gives Redis's digits.
package geo
