# Fails unless each row is a name and a whole price.
! grep -vE '^[a-z]+,[0-9]+$' scratch/prices.csv && echo "$(grep -c '' scratch/prices.csv) rows passed"
