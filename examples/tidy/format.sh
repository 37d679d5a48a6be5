# Sorts each table in scratch/, and drops the spaces around its commas.
for table in scratch/*.csv; do
  sed 's/ *, */,/g' "$table" | sort -o "$table"
done
