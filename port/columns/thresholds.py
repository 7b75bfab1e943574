"""Every rule of thumb by which a column's meaning is guessed, with its reason."""

# Numbers or text
FEW_VALUES = 20  # so few distinct values can be levels, as in 0, 1, 2, 3+
COMMON_STRAYS = 10  # rows of text among a few numbers; fewer are taken for typing mistakes
COMMON_STRAY_SHARE = 0.02  # of the numbers; the same, for a long table
LETTERED_CODE_SHARE = 0.1  # of the numbers; so much varied text, as in ticket numbers, is no typing mistake
LEAST_NUMBER_SHARE = 0.2  # of many distinct cells; below it the column is text, and is not parsed as numbers
MIXED_UNITS = 3  # at most, as in mg, g and kg; numbers before more words than that are seats, quarters or addresses

# Codes
LONG_CODE_DIGITS = 16  # nothing is measured to so many digits, and a float cannot hold them all
CODE_SHARE = 0.9  # of the distinct cells must look like codes, which leaves room for a few of another form
PADDED_SHARE = 0.25  # of the values come both as 1.5 and as 1.50; codes from 1.1 to 1.20 have fewer such pairs

# Spellings of one label, such as Aa and AA
COMMON_SPELLING_SHARE = 0.05  # of that label's rows; typing mistakes are rarer
COMMON_SPELLING_ROWS = 3  # in a short table, one or two rows can pass that share and still be mistakes
SHORTEST_WORD = 3  # letters; anything shorter is a code, in which letter case often has a meaning
YES_WORDS = ("1", "yes", "true", "y", "t", "positive", "pos", "sí", "si", "是")  # the positive class, by preference
ANSWER_WORDS = ("yes", "no", "true", "false")  # these mean the same in any letter case

# Row numbers and identifiers
FEWEST_IDENTIFIED_ROWS = 8  # fewer rows can count up, or all differ, by chance
LARGEST_COUNTING_STEP = 2  # between most rows, since filtering a table leaves holes in its row numbers
FEW_REPEATS_SHARE = 0.1  # of the steps may be zero; a table sorted by a measurement has more
CHANCE_REPEATS_SHARE = 0.5  # of the repeats that chance would give; numbers with fewer were handed out, not measured
CHANCE_REPEATS_MARGIN = 5  # further repeats, so that a short table does not pass that test by luck
FILLED_RANGE_SHARE = 0.4  # of the whole numbers in their range; shuffled row numbers fill it, also after a 50/50 split
FILTERED_SHARE = 0.1  # the same, for row numbers that are still in order, which is further evidence
CALENDAR_YEARS = (1700, 2100)  # a column that counts within these is a year
FREE_TEXT_SHARE = 0.75  # of the rows are distinct; most levels then have one row, from which nothing can be learnt
IDENTIFIER_SHARE = 0.5  # the same, for a column that is named as an identifier or has no name
# Values alone cannot tell a sparse identifier from an amount, nor a row number from a time step or a designed dose.
# These words settle it, and only as whole words of a name.
IDENTIFIER_WORDS = ("id", "uuid", "guid")
# A name may also run together, as customerid does. Shorter words that end in id, and these endings, are ordinary.
SHORTEST_JOINED_IDENTIFIER = 6  # letters
ORDINARY_ENDINGS = ("oid", "aid", "bid", "cid", "uid", "pid", "grid", "brid", "otid")
SERIAL_WORDS = ("no", "nr", "number", "key")  # as the last word, of a column that rises on every row
TIME_WORDS = ("year", "month", "week", "day", "date", "hour", "time", "timestamp", "step", "period")
COUNTING_WORDS = (*TIME_WORDS, "age", "dose", "rank")

# Numbers that stand for dates, under a name with one of these words: their range, and how many make a day
DATE_WORDS = ("date", "datetime", "timestamp")
DATE_NUMBERS = {(1e4, 6e4): 1, (6e8, 4e9): 86_400, (6e11, 4e12): 86_400_000}  # spreadsheets' days; Unix s and ms
BACKWARD_STEPS = 0.25  # of the changes from row to row, in a column that is in order; shuffled rows have a half

# The target
CLASS_CODES = 10  # distinct whole numbers may be classes, as in digits or ratings; more are a count
SURE_CLASS_CODES = 5  # so few are classes even if one of them has a single row
ROWS_FOR_A_CLASS = 3  # on average; whole numbers that recur less often are a quantity

# Prediction
FAR_OUTSIDE = 0.5  # times the width of the training range; new rows seldom pass the range by so much
